#include "service/grpc/workers.h"

#include "base/thread.h"
#include "service/grpc/server_call.h"

/* With two, a caller that makes one call after another never has to wake a parked thread. */
constexpr int MAX_LISTENING = 2;
/* Beyond those of admitted calls, so that refusals are quick. */
constexpr int REFUSING_THREADS = 8;
constexpr int64_t GRACE_MICROS = 5 * DK_SECOND;

struct dk_workers {
  dk_server_commons commons;
  grpc_server *server;
  grpc_completion_queue *arrivals;
  atomic_size_t admitted;

  pthread_mutex_t mutex; /* guards the rest */
  pthread_cond_t unparked;
  pthread_cond_t progressed; /* while stopping: a call has ended, or the server has */
  dk_buffer threads;         /* of pthread_t */
  dk_buffer spare_calls;     /* of dk_server_call * */
  size_t listening;
  size_t parked;
  size_t serving;
  bool shut_down;
};

static void *work(void *argument);

static void request_call(dk_workers *workers) {
  dk_buffer *spares = &workers->spare_calls;
  dk_server_call *call = nullptr;
  if (spares->size == 0) {
    call = dk_server_call_new(&workers->commons);
  } else {
    spares->size -= sizeof call;
    memcpy(&call, spares->data + spares->size, sizeof call);
  }
  dk_server_call_request(call, workers->server, workers->arrivals);
}

static void add_listener(dk_workers *workers) {
  if (workers->parked > 0) {
    pthread_cond_signal(&workers->unparked);
  } else if (DK_BUFFER_COUNT(&workers->threads, pthread_t) <
             workers->commons.limits.max_calls + REFUSING_THREADS) {
    *DK_BUFFER_PUSH(&workers->threads, pthread_t) = dk_thread_start("dimkey-call", work, workers);
  }
}

static void begin_listening(dk_workers *workers) {
  DK_LOCK(&workers->mutex);
  while (workers->listening >= MAX_LISTENING && !workers->commons.service->stopping) {
    workers->parked++;
    pthread_cond_wait(&workers->unparked, &workers->mutex);
    workers->parked--;
  }
  workers->listening++;
}

static void begin_serving(dk_workers *workers) {
  DK_LOCK(&workers->mutex);
  workers->listening--;
  workers->serving++;
  if (!workers->commons.service->stopping) {
    request_call(workers);
    if (workers->listening == 0) {
      add_listener(workers);
    }
  }
}

static void end_serving(dk_workers *workers, dk_server_call *call) {
  DK_LOCK(&workers->mutex);
  *DK_BUFFER_PUSH(&workers->spare_calls, dk_server_call *) = call;
  workers->serving--;
  pthread_cond_signal(&workers->progressed);
}

static dk_status dispatch(dk_workers *workers, dk_server_call *call, dk_error *error) {
  const dk_route *route = nullptr;
  dk_link *link = nullptr;
  DK_TRY(dk_server_call_open(call, &route, &link, error));
  return dk_dispatch(workers->commons.service, route, link, error);
}

static void serve(dk_workers *workers, dk_server_call *call) {
  dk_error error;
  if (++workers->admitted > workers->commons.limits.max_calls) {
    workers->admitted--;
    workers->commons.service->overload_refusals++;
    dk_error_set(&error, DK_UNAVAILABLE, "the server is busy: it has %zu calls open (--max-calls)",
                 workers->commons.limits.max_calls);
    dk_server_call_finish(call, &error);
    return;
  }
  dk_server_call_finish(call, dispatch(workers, call, &error) == DK_OK ? nullptr : &error);
  workers->admitted--;
}

static void note_shutdown(dk_workers *workers) {
  DK_LOCK(&workers->mutex);
  workers->shut_down = true;
  pthread_cond_signal(&workers->progressed);
}

static void *work(void *argument) {
  dk_workers *workers = argument;
  for (;;) {
    begin_listening(workers);
    const grpc_event event =
        grpc_completion_queue_next(workers->arrivals, gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr);
    if (event.type == GRPC_QUEUE_SHUTDOWN) {
      return nullptr;
    }
    if (event.tag == workers) {
      note_shutdown(workers);
      continue;
    }
    begin_serving(workers);
    if (event.success) {
      serve(workers, event.tag);
    }
    end_serving(workers, event.tag);
  }
}

dk_workers *dk_workers_start(dk_service *service, const dk_server_limits *limits,
                             grpc_server *server, grpc_completion_queue *arrivals) {
  dk_workers *workers = dk_allocate(1, sizeof *workers);
  *workers = (dk_workers){.commons = {service, *limits},
                          .server = server,
                          .arrivals = arrivals,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .unparked = PTHREAD_COND_INITIALIZER};
  dk_condition_init(&workers->progressed);
  sem_init(&workers->commons.intake_slots, 0,
           (unsigned)(dk_server_buffer_bytes(service) / DK_MESSAGE_TARGET_BYTES));
  DK_LOCK(&workers->mutex);
  for (size_t i = 0; i < MAX_LISTENING; i++) {
    request_call(workers);
  }
  add_listener(workers);
  return workers;
}

/* The workers poll all the while. */
static void shut_down_server(dk_workers *workers) {
  DK_LOCK(&workers->mutex);
  workers->commons.service->stopping = true;
  pthread_cond_broadcast(&workers->unparked);
  grpc_server_shutdown_and_notify(workers->server, workers->arrivals, workers);
  const int64_t deadline = dk_steady_micros() + GRACE_MICROS;
  while (workers->serving > 0 &&
         dk_condition_wait_until(&workers->progressed, &workers->mutex, deadline)) {
  }
  grpc_server_cancel_all_calls(workers->server);
  while (!workers->shut_down) {
    pthread_cond_wait(&workers->progressed, &workers->mutex);
  }
}

void dk_workers_stop(dk_workers *workers) {
  shut_down_server(workers);
  grpc_completion_queue_shutdown(workers->arrivals);
  for (size_t i = 0; i < DK_BUFFER_COUNT(&workers->threads, pthread_t); i++) {
    pthread_join(DK_BUFFER_ITEMS(&workers->threads, pthread_t)[i], nullptr);
  }
  for (size_t i = 0; i < DK_BUFFER_COUNT(&workers->spare_calls, dk_server_call *); i++) {
    dk_server_call_free(DK_BUFFER_ITEMS(&workers->spare_calls, dk_server_call *)[i]);
  }
  dk_buffer_free(&workers->threads);
  dk_buffer_free(&workers->spare_calls);
  free(workers);
}
