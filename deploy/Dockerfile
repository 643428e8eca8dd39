# From the repository's root: docker build --file deploy/Dockerfile --tag anomaly-monitor .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/monitor \
    && /opt/monitor/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
# Numba would compile for the builder's CPU, and again on any other. x86-64-v3 is faster where every host has it.
ARG CPU=generic
ENV PATH=/opt/monitor/bin:$PATH \
    MONITOR_KEY_FILE=/var/lib/monitor-key/state.key \
    NUMBA_CACHE_DIR=/var/cache/monitor \
    NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES=""
RUN groupadd --gid 10001 monitor \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/monitor --shell /usr/sbin/nologin monitor \
    && install --directory --owner monitor --group monitor /var/lib/monitor /var/lib/monitor-key /var/cache/monitor
COPY --from=build /opt/monitor /opt/monitor
COPY deploy/compile_kernels.py /opt/monitor/
USER 10001:10001
WORKDIR /var/lib/monitor
RUN python /opt/monitor/compile_kernels.py
EXPOSE 9464
ENTRYPOINT ["monitor"]
CMD ["run", "--config", "/etc/monitor/monitor.yaml"]
