# A Ray cluster on a lab's own machines, over SSH. docs/clusters.md has the steps.

# ---- Edit these ----
provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]
  typoblind_results: /CHANGE-ME/results  # a folder that all the machines share, or s3://BUCKET/FOLDER
auth:
  ssh_user: CHANGE-ME
  ssh_private_key: ~/.ssh/typoblind  # a key for this alone: the head gets a copy
# ---- Nothing below needs editing ----

cluster_name: typoblind-lab
auth_mode: token

file_mounts: {~/typoblind/cluster: cluster}
setup_commands: [bash ~/typoblind/cluster/node.sh install]
# Ray's newer autoscaler counts this head as a worker, and so leaves one machine out.
head_start_ray_commands: [RAY_enable_autoscaler_v2=0 bash ~/typoblind/cluster/node.sh head]
worker_start_ray_commands: [bash ~/typoblind/cluster/node.sh worker]
