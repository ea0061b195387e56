from importlib.util import find_spec

import pytest

_NEEDS_LLVM = pytest.mark.skipif(not find_spec("llvmlite"), reason="needs the native extra")


@pytest.fixture(params=["numpy", pytest.param("native", marks=_NEEDS_LLVM)], scope="session")
def target(request):
    return request.param
