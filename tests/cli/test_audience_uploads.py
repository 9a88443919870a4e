from werkzeug import Response

from tests.support.product import tokens


def test_an_audience_goes_up_in_parts_and_reaches_everyone(run, product, tmp_path):
    (file := tmp_path / "members.csv").write_text("Name;FCM Token\n" + "".join(f"x;{it}\n" for it in tokens(25)))
    assert run.json("upload", "audience", file, "--dry-run") == {
        "count": 25,
        "columns": {"Name": "ignore", "FCM Token": "token"},
        "encoding": "utf-8",
    }
    audience = run.json("upload", "audience", file, "--part-size", 10)
    assert (audience["count"], audience["parts"], audience["name"]) == (25, 3, "members.csv")
    assert run("audiences", "list").stdout.count("25 tokens") == 1
    run("book", "--at", "now", "--audience", audience["id"], "--title", "Sale")
    product.advance(120)
    assert product.seen() == dict.fromkeys(tokens(25), 1)
    run("audiences", "delete", audience["id"])
    assert run.json("audiences", "list") == []


def test_a_bad_row_far_down_is_named_before_anything_is_sent(run, front):
    rows = ["token", *tokens(30_000), "not a token"]
    assert "row 30002 " in run("upload", "audience", "-", input="\r\n".join(rows), exits=2).stderr
    assert "row 3.token" in run("upload", "devices", "-", input="token,os\na-1,ios\na 2,ios", exits=2).stderr
    assert front.requests == []


def test_a_failed_upload_is_deleted_or_else_named(run, front):
    upload, down = ("upload", "audience", "-", "--part-size", 1, "--retries", 0), Response(status=503)
    front.script = [None, down]
    run(*upload, input="\n".join(tokens(2)), exits=1)
    assert run.json("audiences", "list") == []
    front.script = [None, down, down]
    complaint = run(*upload, input="\n".join(tokens(2)), exits=1).stderr
    assert run.json("audiences", "list")[0]["id"] in complaint


def test_columns_are_asked_for_as_a_flag_and_a_kept_one_is_not_asked_about_again(run, product):
    file = "push_address,Member status,Notes\nok-1,Subscribed,may unsubscribe\nok-2,Cleaned,\nok-3,Subscribed,new\n"
    upload = ("upload", "audience", "-", "--columns", "push_address:token")
    assert "--columns 'Member status:subscribed' or " in " ".join(run(*upload, input=file, exits=2).stderr.split())
    meanings = ("--columns", "Member status:subscribed,Notes:attribute", "--part-size", 1)
    audience = run.json(*upload, *meanings, input=file)
    assert (audience["count"], audience["keep"], audience["left_out"]) == (2, ["Notes"], {"unclear_consent": 1})
    run("book", "--at", "now", "--audience", audience["id"], "--template", "--title", "{{ Notes }}")
    product.advance(120)
    got = {it["address"]: it["message"]["notification"]["title"] for it in product.local.inbox()}
    assert got == {"ok-1": "may unsubscribe", "ok-3": "new"}


def test_advice_about_a_file_names_flags_and_not_the_apis_parameters(run):
    for arguments, file, flag in (
        (("audience",), "fid\nok-1\n", "upload with --kind fids"),
        (("audience",), "a,b\nx,y\n", "with --columns HEADER:token"),
        (("users",), "a,b\nx,y\n", "with --columns HEADER:user_id"),
        (("audience", "--charset", "klingon"), "ok-1\n", "--charset shift_jis"),
        (("devices", "--columns", "nonsense"), "token\nok-1\n", "--columns: "),
    ):
        assert flag in run("upload", *arguments, "-", input=file, exits=2).stderr
    guessed = run("upload", "users", "-", input="user_id,city\nann,東京都の渋谷区\n".encode("cp932"))
    assert "--charset shift_jis" in guessed.stderr


def test_a_name_that_is_too_long_to_keep_is_explained(run, product):
    ran = run("upload", "audience", "-", "--keep", "x" * 101, input="token\nok-1\n", exits=2)
    assert "keep: takes up to 100 names" in ran.stderr
    assert product.items("/v1/audiences") == []


def test_a_row_with_a_placeholder_is_explained(run, tmp_path):
    (file := tmp_path / "tokens.csv").write_text("token\nok-1\nundefined\n")
    assert '1 with a word such as "undefined"' in " ".join(run("upload", "audience", file).stdout.split())
