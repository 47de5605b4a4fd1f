! workloads/ranks.c in Fortran, with the binding that -DF08, -DMODULE or neither chooses.
module work
contains
  subroutine compute(units)
    integer :: units, step
    real(8), volatile :: state
    state = 1
    do step = 1, units * 200000
      state = state * 0.5d0 + step
    end do
  end subroutine
end module

program ranks
  use work
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: rank, total(3), round, error
  integer(8) :: before, after, rate, ticks = 0
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do round = 1, 20
    call compute(merge(4, 1, rank == 0))
    total = rank
    call system_clock(before, rate)
    call MPI_Allreduce(MPI_IN_PLACE, total, 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call system_clock(after)
    ticks = ticks + after - before
  end do
  if (rank == 0) call MPI_Send(total, 2, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
  if (rank == 1) call MPI_Recv(total, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  print '(a, i0, f12.6)', 'truth allreduce_', rank, real(ticks, 8) / rate
  call MPI_Finalize(error)
end program
