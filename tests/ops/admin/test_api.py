from urllib.parse import quote

from rejoinder.reasons import Reason
from tests.ops.admin import on_both_databases
from tests.support.builders import hold, outbox_lines, post, review

NEW = {"app_id": "app", "review_id": "r1", "text": "Hello"}


def ids(response):
    return [one["review_id"] for one in response.json()["reviews"]]


@on_both_databases
def test_submitting_is_safe_to_repeat(site):
    program = site.program()
    first = program.post("/api/reviews", json=NEW)
    assert (first.status_code, first.json()["reviews"][0]["arrival"]) == (202, "unanswered")
    again = program.post("/api/reviews", json=[NEW, NEW | {"review_id": "a/b c", "text": "\0😀"}])
    assert [one["arrival"] for one in again.json()["reviews"]] == ["duplicate", "unanswered"]
    stored = program.get("/api/reviews/app/a%2Fb%20c").json()
    assert (stored["text"], stored["state"]) == ("😀", "received")
    assert ids(program.get("/api/reviews?limit=1&offset=1")) == ["r1"]
    for missing in ("other/r1", "app/%00", "%00/r1"):
        assert program.get(f"/api/reviews/{missing}").status_code == 404


def test_a_bad_submission_is_named_and_stores_nothing(site, ledger):
    program = site.program()
    for body, named in [
        ([NEW, NEW | {"rating": 6}], "1.rating"),
        ({"app_id": "app", "text": "x"}, "review_id"),
        (NEW | {"text": 10}, "text"),
        ([NEW] * 1_001, "1000"),
    ]:
        response = program.post("/api/reviews", json=body)
        assert response.status_code == 422
        assert named in response.json()["detail"]
        assert ledger.drafting.backlog() == 0


def test_what_is_not_json_is_refused(site):
    headers = {"content-type": "application/json"}
    program = site.program()
    for body in [b"", b"{", b"\xff", b"[" * 100_000, b"null"]:
        response = program.post("/api/reviews", content=body, headers=headers)
        assert response.status_code in (400, 422)
        assert response.json()["detail"]


@on_both_databases
def test_two_programs_never_answer_one_review(site):
    site.decide(review("calm", rating=1), hold())
    site.decide(review("grave", rating=3), hold(Reason.SENSITIVE))
    one, two = site.program("one"), site.program("two")
    assert ids(one.get("/api/queue")) == ["grave", "calm"]
    assert ids(one.get("/api/queue?rating=1")) == ["calm"]
    assert [p.post("/api/queue/next").json()["review_id"] for p in (one, two)] == ["grave", "calm"]
    grave = "/api/reviews/app/grave"
    for action in ("claim", "approve", "dismiss"):
        assert two.post(f"{grave}/{action}").status_code == 409
    two.post(f"{grave}/release")
    assert two.get(grave).json()["claimed_by"] == "one"
    for body, status in [({"txet": "Hi"}, 422), ({"revision": 2}, 409), ({"text": " "}, 400)]:
        assert one.post(f"{grave}/approve", json=body).status_code == status
    approved = one.post(f"{grave}/approve", json={"text": "We'll look.", "revision": 1}).json()
    assert (approved["state"], approved["reply_origin"]) == ("approved", "edited")
    assert one.post(f"{grave}/approve").status_code == 409
    assert two.post("/api/reviews/app/calm/dismiss").json()["state"] == "dismissed"
    site.deliver()
    assert [line["reply"] for line in outbox_lines(site.settings)] == ["We'll look."]


def test_flagging_correcting_and_pausing(site, ledger):
    site.decide(review(), post())
    site.deliver()
    program = site.program()
    assert program.post("/api/reviews/app/r1/flag").status_code == 204
    corrected = program.post("/api/reviews/app/r1/correct", json={"text": "Better."})
    assert corrected.json()["reply"] == "Better."
    for paused in (True, False):
        program.put("/api/pause", json={"paused": paused})
        assert program.get("/api/pause").json()["paused"] is paused is bool(ledger.pause.current())


@on_both_databases
def test_only_an_admin_lifts_an_admins_pause(site, ledger):
    agent, admin = site.program("bot"), site.program("root", "admin")

    def put(program, paused):
        return program.put("/api/pause", json={"paused": paused}).status_code

    for first, second in [(agent, admin), (admin, agent)]:
        assert (put(first, True), put(second, True), put(agent, False)) == (200, 200, 403)
        assert ledger.pause.current().actor == "root"
        assert (put(admin, False), ledger.pause.current()) == (200, None)
    assert (put(agent, True), put(agent, False), ledger.pause.current()) == (200, 200, None)


def test_a_pause_on_the_desk_has_its_role_and_the_command_line_is_an_admin(site, rejoinder):
    def lift():
        return program.put("/api/pause", json={"paused": False}).status_code

    program = site.program()
    site.person("ann", "agent").post("/pause")
    assert lift() == 200
    site.person("ada", "admin").post("/pause")
    assert lift() == 403
    assert (rejoinder("resume").status, lift()) == (0, 200)
    assert (rejoinder("pause").status, lift()) == (0, 403)


def test_either_id_may_hold_a_slash(site):
    keys = [("a/b", "c"), ("a", "b/c"), ("/é %/reviews/", "/x")]
    program = site.program()
    for app_id, review_id in keys:
        site.decide(review(review_id, app_id=app_id), hold())
    for key in keys:
        path = "/".join(["/api/reviews", *(quote(id_, safe="") for id_ in key)])
        for found in (program.get(path).json(), program.post(f"{path}/dismiss").json()):
            assert (found["app_id"], found["review_id"]) == key
    assert program.get("/api/reviews/a/b/c").json()["app_id"] == "a"


def test_the_openapi_document_describes_the_api_alone(site):
    document = site.program().get("/api/openapi.json").json()
    assert "/api/reviews/{app_id}/{review_id}/approve" in document["paths"]
    for path, operations in document["paths"].items():
        assert path.startswith("/api/")
        assert all(operation["security"] == [{"token": []}] for operation in operations.values())
    submission = document["paths"]["/api/reviews"]["post"]["requestBody"]["content"]
    assert len(submission["application/json"]["schema"]["anyOf"]) == 2
