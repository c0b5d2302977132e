#!/usr/bin/env bash
# Trains on two machines of eight GPUs. Submit it again, or let Slurm requeue it, to resume:
#
#   sbatch train.sbatch sfprm.so --data train.csv --out run --validate held_out.csv
#
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --time=24:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue

leader=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun --kill-on-bad-exit torchrun --nnodes "$SLURM_NNODES" --nproc-per-node gpu \
  --rdzv-backend c10d --rdzv-endpoint "$leader:29500" --rdzv-id "$SLURM_JOB_ID" \
  -m looplang train "$@"
