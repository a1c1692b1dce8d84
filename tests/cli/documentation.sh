# The prelude of the documentation's shell examples. It scales down the long commands, and records
# the arguments and the result of each `graphband` call in .calls/.
set -euo pipefail
mkdir .calls

graphband() {
    local command=$1 arguments=() sizes=1000,4000 call
    call=.calls/$(printf %03d "$(ls .calls | wc -l)")
    shift
    while (($#)); do
        case "$command $1" in
        "converge --repeats" | "bench -n" | "reproduce -n") shift ;;
        "converge -n") if [[ $2 == *inf ]]; then sizes+=,inf; fi && shift ;;
        "sample -n") arguments+=(-n "$(awk "BEGIN { print ($2 > 50000 ? 50000 : $2) }")") && shift ;;
        *" --json") ;;
        *) arguments+=("$1") ;;
        esac
        shift
    done
    case $command in
    converge) arguments+=(-n "$sizes" --repeats 2) ;;
    bench) arguments+=(-n 500,1000 -d 2 --neighbors 30) ;;
    reproduce) arguments+=(-n 100 --repeats 2 --error-repeats 1) ;;
    esac
    echo "$command ${arguments[*]}" >"$call.arguments"
    "$BINARY" "$command" "${arguments[@]}" ${FORMAT:-} | tee "$call.output"
}
export -f graphband

cargo() { if [[ $1 == run ]]; then graphband "${@:4}"; fi; }
pip() { :; }
# The rest of such a page needs Python packages or downloaded data.
python() { exit 0; }

# Runs the tasks of a job array in sequence.
sbatch() {
    local count=2 task
    while [[ $1 == --* ]]; do
        if [[ $1 == --array=0 ]]; then count=1; fi
        shift
    done
    exec() { "$@"; }
    for ((task = 0; task < count; task++)); do
        SLURM_ARRAY_TASK_MIN=0 SLURM_ARRAY_TASK_ID=$task SLURM_ARRAY_TASK_COUNT=$count source "$@" >&2
    done
    echo 1
}
