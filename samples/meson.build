subdir('matrix')
