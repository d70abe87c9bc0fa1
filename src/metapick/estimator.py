"""What the estimators for tables and for streams have in common."""

from typing import Any

from sklearn.base import BaseEstimator


class Estimator(BaseEstimator):
    """Takes gaps and text in its input, and shows its report in a notebook."""

    def _repr_html_(self) -> str:
        from metapick.report import notebook_html

        return notebook_html(self)

    def _repr_mimebundle_(self, **_wanted: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
