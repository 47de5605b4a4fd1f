! One array is read against its order in memory, and the other along it.
module grids
  implicit none
  integer, parameter :: n = 2048
  real(8) :: crossed(n, n)
  real(8), allocatable :: followed(:, :)
contains
  subroutine walk(total)
    real(8), intent(inout) :: total
    integer :: i, j
    do j = 1, n
      do i = 1, n
        total = total + crossed(j, i) * followed(i, 1)
      end do
    end do
  end subroutine
end module

program arrays
  use grids
  implicit none
  real(8) :: total = 0
  real :: now_s = 0
  allocate (followed(n, 1))
  call random_number(followed)
  crossed = followed(1, 1)
  do while (now_s < 0.4)
    call walk(total)
    call cpu_time(now_s)
  end do
  print *, total
end program
