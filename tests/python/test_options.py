import joblib

from causalgp.options import thread_count


class Cluster(joblib.ParallelBackendBase):
    """Answers as the Dask back end does: with all its workers' cores, whatever was asked."""

    def effective_n_jobs(self, n_jobs):
        return 500


def test_threads_are_counted_in_this_process_whatever_joblibs_back_end():
    with joblib.parallel_config(backend=Cluster()):
        assert joblib.effective_n_jobs(2) == 500
        assert [thread_count(n_jobs) for n_jobs in (None, 2, -1, -1000)] == [0, 2, joblib.cpu_count(), 1]
