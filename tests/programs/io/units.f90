! Writes a formatted and an unformatted file, and reads both back.
program units
  implicit none
  real :: values(20000)
  integer :: i
  values = 1.5
  open (10, file='formatted')
  open (11, file='unformatted', form='unformatted')
  do i = 1, 3000
    write (10, *) i, values(i)
  end do
  write (11) values
  rewind (10)
  rewind (11)
  read (10, *) i
  read (11) values
end program
