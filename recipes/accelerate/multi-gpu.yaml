# accelerate launch --config_file recipes/accelerate/multi-gpu.yaml --num_processes 4 -m kechat train RECIPE
# One process a GPU, on one machine. kechat chooses the precision itself.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: "no"
num_machines: 1
num_processes: 2
