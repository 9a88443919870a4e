"""The route by which a backend reports opens."""

from flask import Response

from pushahead.experiments.taps import Recorded, Taps, record_many
from pushahead.values.inputs import checked
from pushahead.web.routing import Routes, answer, cloud, json_body

routes = Routes("opens")


@routes.on("POST", "/v1/opens", "register", body={"application/json": Taps}, answers={200: Recorded})
def record_opens() -> Response:
    """Report that pushes were opened, by their receipts. A recipient counts once, however often it is reported."""
    return answer(record_many(checked(Taps, json_body()), cloud()))
