"""Real mainnet data, which is kept beside the checkout since its licences vary."""

import pytest

from benchmarks.replay import SHARED

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is not there")
