! A module's procedure and an external one, called 7 and 9 times.
module grid
contains
  subroutine relax(x)
    x = x + 1
  end subroutine
end module

subroutine smooth(x)
  x = x * 2
end subroutine

program names
  use grid
  x = 0
  do i = 1, 7
    call relax(x)
  end do
  do i = 1, 9
    call smooth(x)
  end do
end program
