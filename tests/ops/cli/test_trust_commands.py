from tests.support.builders import publish_model


def test_draft_shows_the_mode_and_a_suspension_but_draws_no_audit(
    rejoinder, reviews_file, settings, monkeypatch
):
    monkeypatch.setenv("REJOINDER_TRUST__AUDIT_SHARE", "1")
    publish_model(settings)
    file = reviews_file(*({"review_id": name, "text": "Lovely"} for name in "abcd"))

    def reasons(command):
        return {tuple(line["reasons"]) for line in rejoinder(command, file, "--json").lines}

    assert "No review of app is stored yet" in rejoinder("mode", "app", "shadow").err
    assert reasons("draft") == {("shadow",)}
    assert "in auto mode" in rejoinder("mode", "app", "auto").out
    assert reasons("draft") == {()}
    assert reasons("answer") == reasons("answer") == {("audit",)}
    assert "once 90 more checks pass" in rejoinder("trust", "app").out

    for name in "abcd":
        rejoinder("queue", "dismiss", name)
    assert reasons("draft") == {("suspended",)}
    assert rejoinder("trust", "--json").lines[0]["status"] == "suspended"
    (app,) = rejoinder("trust", "app", "--restart", "--budget", "2", "--json").lines
    assert (app["status"], app["budget"]) == ("uncalibrated", 2)


def test_mistakes_are_named(rejoinder):
    for arguments, cause in {
        ("mode", "app", "bold"): "shadow",
        ("trust", "app", "--budget", "80"): "0.5 to 25",
        ("trust", "--restart"): "Name the app",
    }.items():
        ran = rejoinder(*arguments)
        assert (ran.status, cause in ran.err) == (2, True)


def test_nothing_is_due_in_an_empty_home(rejoinder):
    assert rejoinder("train", "--if-due").out == "Nothing is due.\n"
