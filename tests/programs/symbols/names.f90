! A module's procedures, one of them inlined, and the main program.
module physics
  implicit none
  private
  public :: advance
contains
  pure real(8) function force(x)
    real(8), intent(in) :: x
    force = x * 0.999d0 + 1d0 / (x + 1d0)
  end function

  subroutine advance(x, steps)
    real(8), intent(inout) :: x
    integer, intent(in) :: steps
    integer :: i
    do i = 1, steps
      x = force(x)
    end do
  end subroutine
end module

program orbit
  use physics
  implicit none
  real(8) :: x = 1d0
  call advance(x, 20000000)
  print *, x
end program
