import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """What the tests compile stays out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWARMCORE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
