from importlib.metadata import version

import pytest


@pytest.fixture(autouse=True, scope="session")
def _no_survey_of_the_machine():
    """lm-eval ends each run by listing the installed packages, which takes seconds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "lm_eval.evaluator.add_env_info",
            lambda results: results.update(lm_eval_version=version("lm_eval")),
        )
        yield
