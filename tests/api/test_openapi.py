from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.api.clients import INLINE, SHOP, payment

pytestmark = pytest.mark.slow

# Whether an event is usable, or an entry is one line, is more than the document can say.
STRICTER_THAN_THE_DOCUMENT = ("/v1/events", "/v1/lists/{name}")


def test_the_api_does_what_its_document_says(api):
    import schemathesis
    from schemathesis import GenerationMode
    from schemathesis.specs.openapi.checks import positive_data_acceptance

    Path("blocked.txt").write_text("\n")
    rules = [*SHOP["rules"], {"name": "listed", "when": "card IN blocked"}]
    client = api(INLINE | {"lists": {"blocked": {"file": "blocked.txt"}}, "rules": rules})
    answers = client.decide([payment(number, card=f"c{number}", amount=5000) for number in range(3)])
    known = {"incident": answers[0]["incident"], "name": "blocked"}
    document = schemathesis.openapi.from_url(f"{client.url}/openapi.json")
    operations = [each.ok() for each in document.get_all_operations()]
    succeeded = set()

    def check(operation, mode):
        @settings(max_examples=25, suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(generation_mode=mode), st.booleans(), st.integers(0, 99))
        def run(case, is_realistic, number):
            if is_realistic and mode == GenerationMode.POSITIVE:
                case.path_parameters = {name: known[name] for name in case.path_parameters or ()}
                if operation.path == "/v1/events" and isinstance(case.body, dict):
                    case.body |= payment(number, amount=100 * number)
            excluded = [positive_data_acceptance] if operation.path in STRICTER_THAN_THE_DOCUMENT else []
            headers = {"Authorization": client.headers["Authorization"]}
            if case.call_and_validate(headers=headers, excluded_checks=excluded, timeout=60).status_code == 200:
                succeeded.add(operation.label)

        run()

    for operation in operations:
        check(operation, GenerationMode.POSITIVE)
        if operation.body or operation.query:
            check(operation, GenerationMode.NEGATIVE)
    assert succeeded == {operation.label for operation in operations}
    assert len(operations) == 9
