"""Checkpoints in Cloud Storage."""

import base64
import json
import subprocess

import pytest
from chats import ask, question

CHAT = question("Why?")


@pytest.fixture
def address(bucket, tiny_qwen3, orbax_of):
    bucket.objects["my runs/a+b/0/commit_success.txt"] = b"done"
    return bucket.upload(orbax_of(tiny_qwen3).parents[1], "my runs/a+b")


@pytest.fixture
def answers_alike(user, tiny_qwen3):
    expected = ask(user, tiny_qwen3, CHAT)["logprobs"]
    return lambda address, **options: (
        ask(user, tiny_qwen3, CHAT, "--weights", address, **options)["logprobs"] == expected
    )


@pytest.fixture
def failure(user, tiny_qwen3):
    return lambda status, address, **options: user.error(
        status, "run", tiny_qwen3, "--weights", address, "-p", "Hi", **options
    )


def test_a_copy_is_kept_until_the_objects_change(user, bucket, address, answers_alike):
    assert answers_alike(f"{address}/0/items/")
    count = len(bucket.downloads)
    assert count == sum("/items/" in name for name in bucket.objects)
    bucket.objects["my runs/a+b/1/items/_METADATA"] = b"{}"  # A step that is still being written.
    for inside in ("/0/items", "/0", ""):
        assert answers_alike(address + inside) and len(bucket.downloads) == count
    bucket.generation += 1
    assert answers_alike(f"{address}/0/items") and len(bucket.downloads) == 2 * count

    bucket.shutdown()
    bucket.server_close()
    assert answers_alike(f"{address}/0/items") and answers_alike(address)
    user.run("rm", address)
    assert not list((user.home / ".cache/foveal/gs/bucket/my runs").iterdir())
    assert len(user.json("list")) == 1  # What was packed from the model's own folder.


def test_faults_are_retried_and_a_cut_is_resumed(bucket, address, answers_alike):
    bucket.faults = [503, "cut", None, "flip", None, 429]
    assert answers_alike(address)
    first, *_ = (name for name, _ in bucket.downloads)
    assert bucket.downloads[:3] == [(first, 0), (first, 0), (first, len(bucket.objects[first]) // 2)]


def test_an_object_that_stays_damaged(bucket, address, failure):
    bucket.faults = ["flip"] * 2
    assert "arrived damaged twice" in failure(1, address)


@pytest.fixture
def private(user, bucket):
    """The bucket needs a token, and is no longer taken for an emulator."""
    bucket.token = "ya29.secret"
    host = user.environment.pop("STORAGE_EMULATOR_HOST")
    user.environment["CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"] = f"http://{host}/storage/v1/"
    return f"http://{host}/token"


def test_an_emulator_gets_no_token(user, bucket, address, answers_alike):
    (user.home / "bin/gcloud").write_text("#!/bin/sh\necho real\n")
    assert answers_alike(address) and answers_alike(address, env={"GOOGLE_OAUTH_ACCESS_TOKEN": "real"})
    assert bucket.authorizations == {None}


def test_googles_reason_is_passed_on(bucket, address, failure):
    bucket.faults = [400]
    assert failure(1, address).endswith("Bucket is a requester pays bucket.")


def test_a_service_accounts_file_or_a_users(user, bucket, private, address, answers_alike, failure):
    def openssl(*arguments, **options):
        return subprocess.run(["openssl", *arguments], cwd=user.home, capture_output=True, **options)

    def decoded(part):
        return base64.urlsafe_b64decode(part + "==")

    def is_signed(fields):
        head, claims, signature = fields["assertion"].split(".")
        (user.home / "signature").write_bytes(decoded(signature))
        check = openssl(
            "dgst", "-sha256", "-prverify", "key.pem", "-signature", "signature", input=f"{head}.{claims}".encode()
        )
        said = json.loads(decoded(claims))
        assert fields["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        assert json.loads(decoded(head)) == {"alg": "RS256", "typ": "JWT"} and "=" not in fields["assertion"]
        assert (said["iss"], said["aud"], said["exp"] - said["iat"]) == ("job@example.invalid", private, 3600)
        return check.returncode == 0

    def sign_in(**fields):
        (user.home / "account.json").write_text(json.dumps(fields | {"token_uri": private}))

    keys = [openssl("genpkey", "-algorithm", "RSA").stdout.decode() for _ in range(2)]
    (user.home / "key.pem").write_text(keys[0])
    user.environment["GOOGLE_APPLICATION_CREDENTIALS"] = "account.json"
    bucket.grant = is_signed
    for key, status, cause in [
        (keys[1], 1, "Invalid JWT Signature"),
        ("cut", 2, "private_key"),
        (None, 2, "not the key"),
    ]:
        sign_in(type="service_account", client_email="job@example.invalid", private_key=key)
        assert cause in failure(status, address)
    sign_in(type="service_account", client_email="job@example.invalid", private_key=keys[0])
    assert answers_alike(address)

    secrets = {"client_id": "id", "client_secret": "a+b", "refresh_token": "1//c&d"}
    bucket.grant = (secrets | {"grant_type": "refresh_token"}).__eq__
    sign_in(type="authorized_user", **secrets)
    user.run("rm", address)
    assert answers_alike(address)
    bucket.shutdown()
    bucket.server_close()
    assert answers_alike(address)


def test_a_token_from_a_variable_or_from_gcloud(user, bucket, private, address, answers_alike, failure):
    assert "without a token (HTTP 401); run `gcloud auth login`" in failure(1, address)
    assert "wrong" not in failure(1, address, env={"GOOGLE_OAUTH_ACCESS_TOKEN": "ya29.wrong"})
    assert answers_alike(address, env={"GOOGLE_OAUTH_ACCESS_TOKEN": bucket.token})
    # The first token has expired.
    (user.home / "bin/gcloud").write_text(f"#!/bin/sh\n[ -e asked ] && echo {bucket.token} || echo old\ntouch asked\n")
    assert answers_alike(address)


def test_what_is_no_checkpoint(user, bucket, address, failure):
    assert "holds no Orbax checkpoint" in failure(2, f"{address}/1")
    assert "there is no gs://other/x/" in failure(2, "gs://other/x")
    assert "no address in Cloud Storage" in failure(2, "gs://../x")
    bucket.objects["my runs/a+b/0/items/../../../../escaped"] = b"?"
    assert "cannot be a file" in failure(2, address)
    assert not list(user.home.rglob("escaped"))
