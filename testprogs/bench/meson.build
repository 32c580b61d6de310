workload = executable('workload', 'workload.c', dependencies: threads, build_by_default: false)
