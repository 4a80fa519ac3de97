import pytest
from hypothesis import settings
from typer.testing import CliRunner

from portal.cli.main import app

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cli():
    """Runs `portal ...` in this process. A traceback fails the test."""

    def run(*arguments):
        return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)

    return run
