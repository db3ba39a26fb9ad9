from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--programs", type=Path, help="The folder in which the agents are installed.")
    parser.addoption("--runtime", action="append", default=[], help="A runtime to test.")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("runtime", metafunc.config.getoption("runtime"), scope="module")
