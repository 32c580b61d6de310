workload = executable('workload', 'workload.c', dependencies: threads, build_by_default: false)
executable('allocating', 'allocating.c', dependencies: threads, build_by_default: false)
spread = executable('spread', 'spread.c', dependencies: threads, build_by_default: false)
swarm = executable('swarm', 'swarm.c', include_directories: include_directories('../../libanalyze/include'), dependencies: threads, build_by_default: false)
