ARG BASE_IMAGE=python:3.13-slim
FROM ${BASE_IMAGE}

# Debian drops a package's old version with each security update, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git git-lfs \
    && rm -rf /var/lib/apt/lists/*

# The action starts as root, as GitHub requires, and runs the system under test as this account.
ENV OLOPROOF_SANDBOX_UID=10001
RUN useradd --uid "$OLOPROOF_SANDBOX_UID" --user-group --create-home --no-log-init sandbox

# Our virtualenv stays off PATH, so the `python` that a system finds has none of our packages.
COPY requirements.txt /opt/source/
RUN python3 -m venv /opt/oloproof \
    && /opt/oloproof/bin/pip install --no-cache-dir --constraint /opt/source/requirements.txt uv \
    && ln -s /opt/oloproof/bin/uv /opt/oloproof/bin/uvx /usr/local/bin/ \
    && uv pip install --python /opt/oloproof --no-cache --compile-bytecode -r /opt/source/requirements.txt

COPY . /opt/source/
# Slim images ship the standard library without bytecode, and every run is a new container.
RUN uv pip install --python /opt/oloproof --no-cache --compile-bytecode --no-deps --no-build-isolation /opt/source \
    && python3 -m compileall -q -j 0 -x '/(test|tests|site-packages)/' \
        "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

# -I keeps the working directory, which holds the pull request's files, off the import path.
ENTRYPOINT ["/opt/oloproof/bin/python", "-I", "-m", "oloproof_action"]
CMD ["github"]
