#!/usr/bin/env bash
# What `ray up` runs on each machine: node.sh install|head|worker [options of `ray start`]
set -euo pipefail
own=~/typoblind
export PATH=$own/venv/bin:$PATH
export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled: RAY_worker_niceness=0
export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=

install() {
  exec 9>"$own/install.lock" && flock 9  # a lab's machines may share a home folder
  if ! cmp -s "$own/cluster/requirements.txt" "$own/venv/installed.txt"; then
    python3 -m pip install --quiet --upgrade --target "$own/uv" uv==0.14.0
    "$own/uv/bin/uv" venv --quiet --clear --python 3.11 "$own/venv"
    "$own/uv/bin/uv" pip sync --quiet --python "$own/venv/bin/python" "$own/cluster/requirements.txt"
    cp "$own/cluster/requirements.txt" "$own/venv/installed.txt"
  fi
  # `ray down` needs `ray` on the path. At its end, this hides none of your own programs.
  local line='export PATH=$PATH:~/typoblind/venv/bin'
  grep -qxF "$line" ~/.bashrc || echo "$line" >>~/.bashrc
}

# Workers without GPUs talk through gloo, which would otherwise take the host name's address: often loopback.
start() {
  ulimit -n "$(ulimit -Hn)"
  if route=$(ip -o route get "${RAY_HEAD_IP:-192.0.2.1}"); then  # a look-up, which sends nothing
    export GLOO_SOCKET_IFNAME=${GLOO_SOCKET_IFNAME:-$(sed -E 's/.* dev ([^ ]+).*/\1/' <<<"$route")}
  fi
  ray stop --force
  ray start "$@"
}

# On loopback, and for as long as Ray lives.
serve_mlflow() {
  mkdir -p "$own/mlflow" && cd "$own/mlflow"
  MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false MLFLOW_ENABLE_AI_GATEWAY=false setsid -f bash -c '
    mlflow server --host 127.0.0.1 --port 5000 --workers 1 --backend-store-uri sqlite:///mlflow.db &
    tail --pid="$(pgrep -nxU "$UID" gcs_server)" -f /dev/null
    kill 0' >>server.log 2>&1 </dev/null
}

step=$1
shift
case $step in
  install) install ;;
  worker) start --address="$RAY_HEAD_IP:6379" "$@" ;;
  mlflow) serve_mlflow ;;
  head)
    export MLFLOW_TRACKING_URI=http://127.0.0.1:5000
    start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml "$@"
    serve_mlflow
    ;;
esac
