binary_dep = declare_dependency(dependencies: [trace_dep])
