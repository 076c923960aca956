import pytest
from threadpoolctl import threadpool_limits

from oddkit import threads
from oddkit.threads import one_blas_thread, thread_count


@pytest.fixture(autouse=True)
def two_cores_and_no_setting(monkeypatch):
    for name in ("ODDKIT_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    if thread_count() < 2:
        pytest.skip("this process has only one core")


def test_threadpool_limits_are_obeyed_but_not_our_own_on_blas():
    usual = thread_count()
    with threadpool_limits(1):
        assert thread_count() == 1
    with one_blas_thread():
        assert thread_count() == usual


def test_omp_num_threads_is_obeyed_unless_our_own_setting_is_given(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1,4")
    assert thread_count() == 1
    monkeypatch.setenv("ODDKIT_THREADS", "3")
    assert thread_count() == 3


def test_a_containers_quota_is_obeyed(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    monkeypatch.setattr(threads, "_cores", threads._cores.__wrapped__)
    assert thread_count() == 1
