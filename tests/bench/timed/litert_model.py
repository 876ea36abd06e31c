"""Sets up LiteRT's interpreter for litert_peer.cpp, which then calls `invoke` and nothing else."""

from ai_edge_litert import __version__
from ai_edge_litert.interpreter import Interpreter


def version() -> str:
    return __version__


class Model:
    def __init__(self, path: str, threads: int) -> None:
        self.interpreter = Interpreter(model_path=path, num_threads=threads)
        self.interpreter.allocate_tensors()
        # Tensors whose sizes depend on others may move in the first run.
        self.interpreter.invoke()
        self.interpreter.reset_all_variables()
        # The public method adds checks in Python to this.
        self.invoke = self.interpreter._interpreter.Invoke

    def address(self, name: str, size: int) -> int:
        """Where the input or output is, which must have `size` bytes; or 0 if there is none."""
        ports = self.interpreter.get_input_details() + self.interpreter.get_output_details()
        index = next((port["index"] for port in ports if port["name"] == name), None)
        if index is None:
            return 0
        elements = self.interpreter.tensor(index)()
        if elements.nbytes != size:
            raise ValueError(f"'{name}' has {elements.nbytes} bytes, not {size}")
        return elements.ctypes.data
