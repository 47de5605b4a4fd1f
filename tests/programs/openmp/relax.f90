! A lopsided region that measures its own imbalance.
program relax
  use omp_lib
  implicit none
  real(8) :: busy, began, start, x
  integer :: i
  busy = 0
  began = omp_get_wtime()
  !$omp parallel num_threads(2) private(start, x, i) reduction(+:busy)
  start = omp_get_wtime()
  x = start
  do i = 1, merge(20000000, 1000000, omp_get_thread_num() == 0)
    x = sqrt(x + i)
  end do
  if (x < 0) print *, x
  busy = omp_get_wtime() - start
  !$omp end parallel
  print '(a, f12.6)', 'truth waste ', omp_get_wtime() - began - busy / 2
end program
