#!/bin/bash
# One sweep of `graphband converge` as a Slurm job array. The arguments are the command's own, with -o:
#
#   sweep=(--boundary S1,S3 -n 1e5,1e6,1e7 --repeats 8 -o sweep)
#   shards=$(sbatch --parsable scripts/converge.sbatch "${sweep[@]}")
#   sbatch --array=0 --dependency="afterany:$shards" scripts/converge.sbatch "${sweep[@]}"
#
# Each task of the array does one share of the runs. An array of one task does all that is left and
# writes the tables and figures. The directory must be on a file system that every node sees.
# To repeat only some shards of N, set SHARDS: SHARDS=8 sbatch --array=2,5 scripts/converge.sbatch "${sweep[@]}"
# The tasks also share the points of a single large run, and each CPU needs its own copy of the sketch.
# With --sketch off a run needs about 60 bytes a point. GRAPHBAND names the program.
#
#SBATCH --job-name=graphband-converge
#SBATCH --array=0-7
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=04:00:00
#SBATCH --output=converge-%A_%a.log
set -euo pipefail

share=()
count=${SLURM_ARRAY_TASK_COUNT:-1}
if [[ -n ${SHARDS:-} ]]; then
    share=(--shard "$SLURM_ARRAY_TASK_ID/$SHARDS")
elif ((count > 1)); then
    step=${SLURM_ARRAY_TASK_STEP:-1}
    last=${SLURM_ARRAY_TASK_MAX:-$((SLURM_ARRAY_TASK_MIN + step * (count - 1)))}
    index=$(((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN) / step))
    if ((last - SLURM_ARRAY_TASK_MIN != step * (count - 1) || index >= count)); then
        echo "error: the task ids in --array are not a range; set SHARDS=N to run them as shards of N" >&2
        exit 2
    fi
    share=(--shard "$index/$count")
fi
exec "${GRAPHBAND:-graphband}" converge --threads "${SLURM_CPUS_PER_TASK:-1}" "${share[@]}" "$@"
