! One of two threads has all the work. `work` is its CPU time, and the rest is the runtime's.
program imbalance
    use iso_c_binding
    use omp_lib
    implicit none
    interface
        integer(c_int) function clock_gettime(clock, time) bind(c)
            import
            integer(c_int), value :: clock
            integer(c_long) :: time(2)
        end function
    end interface
    integer, parameter :: process_clock = 2, thread_clock = 3
    double precision :: work = 0, start
    double precision, volatile :: state = 0
    integer :: round, step

    do round = 1, 20
        !$omp parallel num_threads(2) private(step, start)
        if (omp_get_thread_num() == mod(round, 2)) then
            start = seconds(thread_clock)
            do step = 1, 3000000
                state = state * 0.5d0 + 1
            end do
            work = work + seconds(thread_clock) - start
        end if
        !$omp end parallel
    end do
    print *, 'truth work', work
    print *, 'truth cpu', seconds(process_clock)
contains
    double precision function seconds(clock)
        integer, intent(in) :: clock
        integer(c_long) :: time(2)
        if (clock_gettime(clock, time) /= 0) stop 1
        seconds = time(1) + time(2) * 1d-9
    end function
end program
