import pytest

# For a test of `model_of` whose run on a stand-in is left to `scripts/test full`.
STANDIN_IS_SLOW = pytest.mark.parametrize(
    "model_of", ["tiny", pytest.param("standin", marks=pytest.mark.slow)], indirect=True
)
