"""What a population and a crowd share."""

from typing import Any

import numpy as np

from pliant import _arrays, _core


def read_into(core: _core.Population | _core.Crowd, shape: tuple[int, ...], out: Any) -> Any:
    if _arrays.device_of(out) is not None:
        core.read_on_device(_arrays.device_output(out, shape)[1])
        return out
    out = _arrays.host_output(out, shape, np.float32)
    into: Any = out if out.flags.c_contiguous and out.flags.aligned else np.empty(shape, out.dtype)
    (core.read_floats if out.dtype == np.float32 else core.read)(into)
    if into is not out:
        out[...] = into
    return out
