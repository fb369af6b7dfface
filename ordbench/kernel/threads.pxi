# Shares numbered chunks of work among short-lived threads. Unlike an OpenMP
# pool they leave nothing behind, so a process may fork after a fit.

import os

from ordbench._cores import available_cores


cdef extern from "pythread.h" nogil:
    ctypedef void* PyThread_type_lock
    int WAIT_LOCK
    PyThread_type_lock PyThread_allocate_lock()
    void PyThread_free_lock(PyThread_type_lock)
    int PyThread_acquire_lock(PyThread_type_lock, int)
    void PyThread_release_lock(PyThread_type_lock)
    long start_thread "PyThread_start_new_thread"(void (*)(void*) noexcept nogil, void*)


cdef enum:
    MAX_CHUNKS = 16

# Starting a thread takes some 50 microseconds, so a chunk must last longer.
cdef double CHUNK_NANOSECONDS = 100e3

ctypedef void (*ChunkFunction)(void* job, int chunk, int thread) noexcept nogil


cdef struct Team:
    ChunkFunction function
    void* job
    int n_chunks
    int next_chunk
    PyThread_type_lock turn


cdef struct Member:
    Team* team
    int number
    PyThread_type_lock busy


cdef int count_chunks(double nanoseconds, Py_ssize_t most=MAX_CHUNKS) noexcept:
    """Depends on the work alone, so that sums do not vary with the thread count.

    It is even, since an odd chunk would leave all other threads idle.
    """
    cdef int n = <int> min(nanoseconds / CHUNK_NANOSECONDS, <double> MAX_CHUNKS)
    return max(min(n, most) & -2, 1) if n >= 3 else 1


cdef int count_threads(int n_chunks) except -1:
    """The available cores, or OMP_NUM_THREADS, which joblib and Slurm users set."""
    if n_chunks == 1:
        return 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(n_chunks, int(limit) if limit.isdecimal() else available_cores()))


cdef void take_chunks(void* argument) noexcept nogil:
    cdef Member* member = <Member*> argument
    cdef Team* team = member.team
    cdef int chunk
    while True:
        PyThread_acquire_lock(team.turn, WAIT_LOCK)
        chunk = team.next_chunk
        team.next_chunk += 1
        PyThread_release_lock(team.turn)
        if chunk >= team.n_chunks:
            break
        team.function(team.job, chunk, member.number)
    PyThread_release_lock(member.busy)


cdef void run_chunks(
    ChunkFunction function, void* job, int n_chunks, int n_threads
) noexcept nogil:
    cdef Member members[MAX_CHUNKS]
    cdef Team team = Team(function, job, n_chunks, 0, NULL)
    cdef int i
    if n_threads == 1:
        for i in range(n_chunks):
            function(job, i, 0)
        return
    team.turn = PyThread_allocate_lock()
    for i in reversed(range(n_threads)):
        members[i] = Member(&team, i, PyThread_allocate_lock())
        PyThread_acquire_lock(members[i].busy, WAIT_LOCK)
        if i == 0 or start_thread(take_chunks, &members[i]) == -1:
            take_chunks(&members[i])
    for i in range(n_threads):
        PyThread_acquire_lock(members[i].busy, WAIT_LOCK)
        PyThread_free_lock(members[i].busy)
    PyThread_free_lock(team.turn)
