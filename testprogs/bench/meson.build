workload = executable('workload', 'workload.c', dependencies: threads, build_by_default: false)
executable('allocating', 'allocating.c', dependencies: threads, build_by_default: false)
