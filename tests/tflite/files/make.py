"""Writes the files in this folder: models with signatures, and with metadata.

    pip install ai-edge-litert==2.4.1 tflite-support==0.4.4
    python tests/tflite/files/make.py

TensorFlow's own populator packs the metadata, and LiteRT checks the signatures.
"""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from tensorflow_lite_support.metadata import metadata_schema_py_generated as notes
from tensorflow_lite_support.metadata.python.metadata import MetadataPopulator

HERE = Path(__file__).parent
LABELS = "red\ngrün\nblue, or nearly\n"


def make(kind: Any, **fields: Any) -> Any:
    table = kind()
    vars(table).update(fields)
    return table


def packed(root: Any, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder(0)
    builder.Finish(root.Pack(builder), identifier)
    return bytes(builder.Output())


def tensor(name: str, shape: list[int], scale: float = 0, zero: int = 0) -> Any:
    if not scale:
        return make(schema.TensorT, name=name, shape=shape)
    how = make(schema.QuantizationParametersT, scale=[scale], zeroPoint=[zero])
    return make(schema.TensorT, name=name, shape=shape, type=9, quantization=how)


def signature(name: str, subgraph: int, inputs: dict[str, int], outputs: dict[str, int]) -> Any:
    ports = [
        [make(schema.TensorMapT, name=key, tensorIndex=index) for key, index in side.items()]
        for side in (inputs, outputs)
    ]
    return make(
        schema.SignatureDefT,
        signatureKey=name,
        subgraphIndex=subgraph,
        inputs=ports[0],
        outputs=ports[1],
    )


def model(codes: list[int], subgraphs: list[Any], signatures: list[Any], *data: bytes) -> bytes:
    root = make(
        schema.ModelT,
        version=3,
        operatorCodes=[
            make(schema.OperatorCodeT, builtinCode=code, deprecatedBuiltinCode=code)
            for code in codes
        ],
        subgraphs=subgraphs,
        signatureDefs=signatures,
        buffers=[schema.BufferT(), *(make(schema.BufferT, data=list(one)) for one in data)],
    )
    return packed(root, b"TFL3")


def operator(code: int, inputs: list[int], output: int) -> Any:
    return make(schema.OperatorT, opcodeIndex=code, inputs=inputs, outputs=[output])


def two_signatures() -> bytes:
    """drive: steer = own - rival, and brake = own + rival. rest: y = -x."""
    names = ["drive_rival:0", "drive_own:0", "PartitionedCall:0", "PartitionedCall:1"]
    drive = make(
        schema.SubGraphT,
        tensors=[tensor(name, [1]) for name in names],
        inputs=[0, 1],
        outputs=[2, 3],
        operators=[operator(0, [1, 0], 2), operator(1, [1, 0], 3)],
    )
    rest = make(
        schema.SubGraphT,
        tensors=[tensor("rest_x:0", [1]), tensor("PartitionedCall_1:0", [1])],
        inputs=[0],
        outputs=[1],
        operators=[operator(2, [0], 1)],
    )
    codes = schema.BuiltinOperator
    content = model(
        [codes.SUB, codes.ADD, codes.NEG],
        [drive, rest],
        [
            signature("rest", 1, {"x": 0}, {"y": 1}),
            signature("drive", 0, {"own": 1, "rival": 0}, {"brake": 3, "steer": 2}),
        ],
    )
    runner = Interpreter(model_content=content).get_signature_runner("drive")
    found = runner(own=np.array([5], np.float32), rival=np.array([3], np.float32))
    assert (found["steer"], found["brake"]) == (2, 8)
    return content


def colours(quantized: bool) -> bytes:
    """scores is the mean of each channel of image, and copy is image."""
    suffix = "_int8" if quantized else ""
    step = 1 / 50 if quantized else 0
    shape = [1, 2, 2, 3]
    graph = make(
        schema.SubGraphT,
        tensors=[
            tensor("input" + suffix, shape, step, -10),
            make(schema.TensorT, name="axes", shape=[2], type=2, buffer=1),
            make(schema.TensorT, name="shape", shape=[4], type=2, buffer=2),
            tensor("Identity" + suffix, [1, 3], step, 5),
            tensor("Identity_1" + suffix, shape, step, -10),
        ],
        inputs=[0],
        outputs=[3, 4],
        operators=[operator(0, [0, 1], 3), operator(1, [0, 2], 4)],
    )
    return model(
        [schema.BuiltinOperator.MEAN, schema.BuiltinOperator.RESHAPE],
        [graph],
        [signature("serving_default", 0, {"image": 0}, {"copy": 4, "scores": 3})],
        np.array([1, 2], "<i4").tobytes(),
        np.array(shape, "<i4").tobytes(),
    )


def image_notes(mean: list[float], deviation: list[float]) -> Any:
    content = make(
        notes.ContentT,
        contentPropertiesType=notes.ContentProperties.ImageProperties,
        contentProperties=make(notes.ImagePropertiesT, colorSpace=notes.ColorSpaceType.RGB),
    )
    step = make(
        notes.ProcessUnitT,
        optionsType=notes.ProcessUnitOptions.NormalizationOptions,
        options=make(notes.NormalizationOptionsT, mean=mean, std=deviation),
    )
    return make(notes.TensorMetadataT, content=content, processUnits=[step])


def misplaced_labels() -> bytes:
    """The first output has 5 values, and the second 3."""
    graph = make(
        schema.SubGraphT,
        tensors=[tensor(name, [1, size]) for name, size in zip("abcd", (5, 5, 3, 3), strict=True)],
        inputs=[0, 2],
        outputs=[1, 3],
        operators=[operator(0, [0], 1), operator(0, [2], 3)],
    )
    content = model([schema.BuiltinOperator.NEG], [graph], [])
    plain = make(notes.TensorMetadataT)
    return described(content, [plain, plain], [label_notes(), plain])


def with_metadata(content: bytes) -> bytes:
    means = [124.0, 114.0, 104.0]
    copy = image_notes([-mean / 50 for mean in means], [1 / 50])
    return described(content, [image_notes(means, [50.0])], [label_notes(), copy])


def label_notes() -> Any:
    labels = make(
        notes.AssociatedFileT, name="labels.txt", type=notes.AssociatedFileType.TENSOR_AXIS_LABELS
    )
    return make(notes.TensorMetadataT, associatedFiles=[labels])


def described(content: bytes, inputs: list[Any], outputs: list[Any]) -> bytes:
    graph = make(notes.SubGraphMetadataT, inputTensorMetadata=inputs, outputTensorMetadata=outputs)
    root = make(notes.ModelMetadataT, name="colours", subgraphMetadata=[graph])
    populator = MetadataPopulator.with_model_buffer(content)
    populator.load_metadata_buffer(packed(root, b"M001"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels.txt")
        path.write_text(LABELS, encoding="utf-8")
        populator.load_associated_files([str(path)])
        populator.populate()
    return bytes(populator.get_model_buffer())


def with_deflated_archive(content: bytes) -> bytes:
    """As `cat model.tflite files.zip` makes it, with offsets from the archive's own start."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name, words in (("readme.txt", "Colours"), ("labels.txt", LABELS)):
            files.writestr(zipfile.ZipInfo(name), words, zipfile.ZIP_DEFLATED)
    return content[: content.index(b"PK\3\4")] + archive.getvalue()


def main() -> None:
    (HERE / "two_signatures.tflite").write_bytes(two_signatures())
    (HERE / "colours.tflite").write_bytes(with_metadata(colours(False)))
    twin = with_deflated_archive(with_metadata(colours(True)))
    (HERE / "colours_int8.tflite").write_bytes(twin)
    (HERE / "misplaced_labels.tflite").write_bytes(misplaced_labels())


if __name__ == "__main__":
    main()
