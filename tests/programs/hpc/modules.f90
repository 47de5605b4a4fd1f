! Procedures in a module, in a submodule and outside both, and a main program, with OpenMP.
module physics
  implicit none
  interface
    module subroutine later(a)
      real(8) :: a(:)
    end subroutine
  end interface
contains
  subroutine advance(a)
    real(8) :: a(:)
    integer :: i
    !$omp parallel do
    do i = 1, size(a)
      a(i) = sqrt(a(i) + i)
    end do
    call inner()
  contains
    subroutine inner()
      do i = 1, size(a)
        a(i) = sqrt(a(i) + 2*i)
      end do
    end subroutine
  end subroutine
end module
submodule (physics) details
contains
  module subroutine later(a)
    real(8) :: a(:)
    call helper(a)
  end subroutine
  subroutine helper(a)
    real(8) :: a(:)
    integer :: i
    !$omp parallel do
    do i = 1, size(a)
      a(i) = sqrt(a(i) + 3*i)
    end do
  end subroutine
end submodule
subroutine outside(a, n)
  real(8) :: a(n)
  !$omp parallel do
  do i = 1, n
    a(i) = sqrt(a(i) + 4*i)
  end do
end subroutine
program orbit
  use physics
  real(8) :: a(100000)
  a = 1
  do k = 1, 60
    call advance(a); call later(a); call outside(a, size(a))
    !$omp parallel do
    do i = 1, size(a)
      a(i) = sqrt(a(i) + 5*i)
    end do
  end do
  print *, a(7)
end program
