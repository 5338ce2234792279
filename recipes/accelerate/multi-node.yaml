# accelerate launch --config_file recipes/accelerate/multi-node.yaml --main_process_ip ADDRESS --machine_rank N -m kechat train RECIPE
# Run it on each machine, with N from 0. The data and `output` must be on a disk that they share.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: "no"
num_machines: 2
num_processes: 16 # over all machines
main_process_port: 29500
rdzv_backend: static
same_network: true
