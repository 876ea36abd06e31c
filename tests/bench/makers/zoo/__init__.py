"""The zoo's networks, by kind and name."""

from . import agents, audio, backbones, boards, characters, fields, pictures, scenes, transformers

KINDS = {
    "board": boards.BOARDS,
    "policy": agents.POLICIES,
    "crowd": agents.CROWDS,
    "motion": characters.MOTION,
    "deformer": characters.DEFORMERS,
    "pixel": fields.PER_PIXEL,
    "voxel": fields.VOXELS,
    "denoiser": pictures.DENOISERS,
    "style": pictures.STYLES,
    "upscaler": pictures.UPSCALERS,
    "warp": pictures.WARPS,
    "backbone": backbones.BACKBONES,
    "segmenter": scenes.SEGMENTERS,
    "detector": scenes.DETECTORS,
    "transformer": transformers.TRANSFORMERS,
    "vocoder": audio.VOCODERS,
    "amplifier": audio.AMPLIFIERS,
}
