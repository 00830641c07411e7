FROM apache/airflow:3.3.2-python3.11

USER root
RUN install --directory --owner airflow --group root /opt/sandbox
USER airflow

COPY --chown=airflow:root pyproject.toml README.md LICENSE /tmp/provider/
COPY --chown=airflow:root airflow_lineage_migrate /tmp/provider/airflow_lineage_migrate
# Naming Airflow's version keeps pip from replacing it.
RUN pip install --no-cache-dir "apache-airflow==${AIRFLOW_VERSION}" "/tmp/provider[sandbox]"
COPY docker/*.py /opt/docker/
