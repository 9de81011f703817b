# A Ray cluster on AWS: a small head, and GPU spot workers that scale from zero. docs/clusters.md has the steps.

# ---- Edit these ----
provider:
  type: aws
  region: us-east-1
  typoblind_results: s3://CHANGE-ME/results  # in the bucket that cluster/aws-stack.yaml made
  cache_stopped_nodes: false  # or `ray down` would keep every disk, and its cost
max_workers: &most 8

available_node_types:
  gpu:
    min_workers: 0
    max_workers: *most
    resources: {}  # Ray looks them up
    node_config:
      InstanceType: g6.xlarge  # one L4 with 24 GB
      # ---- Nothing below needs editing ----
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: typoblind-worker}
      <<: &machine
        ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
        MetadataOptions: {HttpTokens: required}
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
  head:
    max_workers: 0
    resources: {CPU: 0}  # it trains nothing
    node_config:
      InstanceType: r6i.xlarge  # each trial at once needs about 2 GB here
      IamInstanceProfile: {Name: typoblind-head}
      <<: *machine
head_node_type: head

cluster_name: typoblind
idle_timeout_minutes: 5
upscaling_speed: 100
auth: {ssh_user: ubuntu}
auth_mode: token

file_mounts: {~/typoblind/cluster: cluster}
setup_commands: [bash ~/typoblind/cluster/node.sh install]
head_setup_commands: []
head_start_ray_commands: [bash ~/typoblind/cluster/node.sh head]
worker_start_ray_commands: [bash ~/typoblind/cluster/node.sh worker]
