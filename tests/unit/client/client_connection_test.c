/* Addresses, servers that go away, and the traps in gRPC. */
#include "base/clock.h"
#include "service/address.h"
#include "tests/support/served.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define ASSIGN(client, keys) dk_test_call(dk_client_assign, client, "plant", keys)

static dk_status try_connect(const char *servers, dk_client_options options) {
  dk_client *client = nullptr;
  const dk_status status = dk_client_connect(servers, &options, &client, &dk_test_error);
  dk_client_close(client);
  return status;
}

static dk_client *serve_plants(dk_test_served *server, double timeout_seconds) {
  dk_test_serve(server);
  dk_client *client = dk_test_connect(server->address);
  dk_test_create(client, "plant");
  dk_client_close(client);
  EXPECT_OK(dk_client_connect(server->address, &(dk_client_options){timeout_seconds}, &client,
                              &dk_test_error));
  return client;
}

/* An address that takes connections and says nothing. */
static dk_address_text silent_address(void) {
  dk_address address;
  int descriptor = -1;
  EXPECT_OK(dk_address_resolve("127.0.0.1:0", &address, &dk_test_error));
  EXPECT_OK(dk_address_listen(&address, &descriptor, &dk_test_error));
  return dk_address_format(&address);
}

static void bad_settings_are_named(void) {
  const char *const bad[] = {"localhost",     ":7411",          "127.0.0.1:0", "127.0.0.1:70000",
                             "127.0.0.1:74x", "http://[::1]:1", "::1:7411",    "[]:1"};
  for (size_t i = 0; i < DK_LENGTH(bad); i++) {
    EXPECT_ERROR(try_connect(bad[i], (dk_client_options){}), DK_INVALID, "is not HOST:PORT");
  }
  const dk_address_text address = silent_address();
  EXPECT_ERROR(try_connect(",", (dk_client_options){}), DK_INVALID, "no server");
  EXPECT_ERROR(try_connect(address.text, (dk_client_options){-1}), DK_INVALID, "timeout");
  EXPECT_ERROR(try_connect(address.text, (dk_client_options){.store_id = "mine"}), DK_INVALID,
               "not a UUID");
  EXPECT_ERROR(try_connect(address.text, (dk_client_options){.tls_cert = "cert.pem"}), DK_INVALID,
               "together");
  EXPECT_ERROR(try_connect(address.text, (dk_client_options){.tls_ca = "CMakeLists.txt"}),
               DK_INVALID, "not in PEM form");
  EXPECT_ERROR(try_connect(address.text, (dk_client_options){.token = "a\r\nb: c"}), DK_INVALID,
               "one word");
}

/* The name is refused as written, before anything is resolved or sent. */
static void a_token_needs_tls_beyond_loopback(void) {
  DK_AUTO_FREE char *named = dk_format("keys.localhost%s", strchr(silent_address().text, ':'));
  EXPECT_ERROR(try_connect(named, (dk_client_options){.token = "secret"}), DK_INVALID, "in clear");
}

static void repeats_and_a_kill_burn_no_id(void) {
  dk_test_served server = {};
  dk_client *client = serve_plants(&server, 0);
  for (int i = 0; i < 1000; i++) {
    EXPECT_TEXT(ASSIGN(client, "fern"), "1");
  }
  dk_test_kill(&server);
  dk_test_serve(&server);
  EXPECT_TEXT(ASSIGN(client, "moss"), "2");
  dk_client_close(client);
}

static void another_store_at_the_same_address_is_refused(void) {
  dk_test_served server = {};
  dk_client *client = serve_plants(&server, 0);
  EXPECT_TEXT(ASSIGN(client, "fern"), "1");
  dk_test_kill(&server);
  server.data = nullptr;
  dk_client *other = serve_plants(&server, 0);
  ASSIGN(client, "moss");
  EXPECT_EQUAL(dk_test_error.status, DK_WRONG_IDENTITY);
  EXPECT_TEXT(ASSIGN(other, "ivy"), "1");
  EXPECT_ERROR(
      try_connect(server.address, (dk_client_options){.store_id = dk_client_store_id(client)}),
      DK_WRONG_IDENTITY, "");
  EXPECT_OK(
      try_connect(server.address, (dk_client_options){.store_id = dk_client_store_id(other)}));
  dk_client_close(other);
  dk_client_close(client);
}

static void a_dimension_made_again_is_not_taken_for_the_old_one(void) {
  dk_test_served server = {};
  dk_client *client = serve_plants(&server, 0);
  EXPECT_TEXT(ASSIGN(client, "fern"), "1");
  DK_AUTO_FREE char *script = dk_format(
      "export DIMKEY_SERVER=%s; \"$DIMKEY\" drop plant --confirm plant && \"$DIMKEY\" create plant",
      server.address);
  EXPECT_EQUAL(system(script), 0);
  dk_test_call(dk_client_assign, client, "PLANT", "moss");
  EXPECT_EQUAL(dk_test_error.status, DK_WRONG_IDENTITY);
  dk_test_create(client, "plant");
  EXPECT_TEXT(ASSIGN(client, "ivy"), "1");
  dk_client_close(client);
}

/* Without the new channel that the client makes, gRPC would still be backing off. */
static void a_dead_server_times_out_and_is_found_again(void) {
  dk_test_served server = {};
  dk_client *client = serve_plants(&server, 2);
  dk_test_kill(&server);
  EXPECT(strstr(ASSIGN(client, "fern"), "gave up after 2 s") != nullptr);
  EXPECT_EQUAL(dk_test_error.status, DK_UNAVAILABLE);
  EXPECT(strstr(dk_test_error.message, server.address) != nullptr);
  dk_test_serve(&server);
  EXPECT_TEXT(ASSIGN(client, "fern"), "1");
  dk_client_close(client);
}

static void a_call_that_timed_out_may_be_repeated(void) {
  dk_test_served server = {};
  dk_client *client = serve_plants(&server, 2);
  EXPECT_TEXT(ASSIGN(client, "fern"), "1");
  kill(server.process, SIGSTOP);
  waitpid(server.process, nullptr, WUNTRACED);
  EXPECT(strstr(ASSIGN(client, "moss"), "is silent") != nullptr);
  kill(server.process, SIGCONT);
  EXPECT_TEXT(ASSIGN(client, "moss ivy"), "2 3");
  dk_client_close(client);
}

static void dead_and_silent_addresses_are_passed_over(void) {
  dk_test_served server = {};
  dk_test_served dead = {};
  dk_client_close(serve_plants(&server, 0));
  dk_test_serve(&dead);
  dk_test_kill(&dead);
  DK_AUTO_FREE char *servers =
      dk_format("%s, %s,%s", silent_address().text, dead.address, server.address);
  dk_client *client = nullptr;
  EXPECT_OK(dk_client_connect(servers, &(dk_client_options){6}, &client, &dk_test_error));
  for (int i = 0; i < 6; i++) {
    dk_test_create(client, "plant");
  }
  EXPECT_TEXT(ASSIGN(client, "fern"), "1");
  dk_client_close(client);
}

static void a_last_try_that_is_cut_short_hides_no_cause(void) {
  dk_test_served dead = {};
  dk_test_serve(&dead);
  dk_test_kill(&dead);
  DK_AUTO_FREE char *servers = dk_format("%s,%s", dead.address, silent_address().text);
  EXPECT_ERROR(try_connect(servers, (dk_client_options){0.5}), DK_UNAVAILABLE, dead.address);
}

static void a_proxy_in_the_environment_is_ignored(void) {
  dk_test_served server = {};
  dk_test_serve(&server);
  DK_AUTO_FREE char *proxy = dk_format("http://%s", silent_address().text);
  unsetenv("no_proxy");
  unsetenv("no_grpc_proxy");
  setenv("grpc_proxy", proxy, 1);
  setenv("http_proxy", proxy, 1);
  EXPECT_OK(try_connect(server.address, (dk_client_options){10}));
}

static void a_forked_child_is_told_at_once(void) {
  dk_test_served server = {};
  dk_client *client = serve_plants(&server, 0);
  EXPECT_TEXT(ASSIGN(client, "fern"), "1");
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool told = strstr(ASSIGN(client, "moss"), "fork") != nullptr &&
                      dk_client_alter(client, "plant", 9, &dk_test_error) == DK_UNSUPPORTED &&
                      try_connect(server.address, (dk_client_options){}) == DK_UNSUPPORTED;
    dk_client_close(client);
    _exit(!told);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQUAL(status, 0);
  EXPECT_TEXT(ASSIGN(client, "ivy"), "2");
  dk_client_close(client);
}

DK_TEST_MAIN(DK_TEST(bad_settings_are_named), DK_TEST(a_token_needs_tls_beyond_loopback),
             DK_TEST(repeats_and_a_kill_burn_no_id),
             DK_TEST(another_store_at_the_same_address_is_refused),
             DK_TEST(a_dimension_made_again_is_not_taken_for_the_old_one),
             DK_TEST(a_dead_server_times_out_and_is_found_again),
             DK_TEST(a_call_that_timed_out_may_be_repeated),
             DK_TEST(dead_and_silent_addresses_are_passed_over),
             DK_TEST(a_last_try_that_is_cut_short_hides_no_cause),
             DK_TEST(a_proxy_in_the_environment_is_ignored),
             DK_TEST(a_forked_child_is_told_at_once))
