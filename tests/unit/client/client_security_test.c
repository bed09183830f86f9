/* TLS and tokens, with certificates and grants that the command makes. */
#include "tests/support/served.h"

#include <stdio.h>
#include <unistd.h>

static void shell(const char *script) {
  EXPECT_EQUAL(system(script), 0);
}

static void enter_folder_with_certificates(void) {
  EXPECT(chdir(dk_test_folder()) == 0);
  shell("\"$DIMKEY\" certs tls --client job 2>log >&2 && \"$DIMKEY\" certs other 2>log >&2");
}

static dk_status try_creating(const dk_test_served *server, dk_client_options options) {
  dk_client *client = nullptr;
  DK_TRY(dk_client_connect(server->address, &options, &client, &dk_test_error));
  const dk_status status =
      dk_client_create(client, &(dk_definition){"tree"}, false, nullptr, &dk_test_error);
  dk_client_close(client);
  return status;
}

static void only_a_trusted_server_is_used(void) {
  enter_folder_with_certificates();
  dk_test_served server = {.options = (const char *[]){"--tls-cert=tls/server.pem",
                                                       "--tls-key=tls/server.key", nullptr}};
  dk_test_serve(&server);
  EXPECT_OK(try_creating(&server, (dk_client_options){.tls_ca = "tls/ca.pem"}));
  EXPECT_ERROR(try_creating(&server, (dk_client_options){.tls_ca = "other/ca.pem"}),
               DK_UNAUTHENTICATED, "certificate");
  EXPECT_ERROR(try_creating(&server, (dk_client_options){.tls = true}), DK_UNAUTHENTICATED,
               "certificate");
  EXPECT_ERROR(try_creating(&server, (dk_client_options){1.5}), DK_UNAVAILABLE, "TLS");
  setenv("DIMKEY_TLS_CA", "tls/ca.pem", 1);
  EXPECT_OK(try_creating(&server, (dk_client_options){}));
  unsetenv("DIMKEY_TLS_CA");
}

static void a_client_shows_its_certificate_and_rereads_it(void) {
  enter_folder_with_certificates();
  dk_test_served server = {.options =
                               (const char *[]){"--tls-cert=tls/server.pem", "--tls-ca=tls/ca.pem",
                                                "--tls-key=tls/server.key", nullptr}};
  dk_test_serve(&server);
  EXPECT_ERROR(try_creating(&server, (dk_client_options){1.5, .tls_ca = "tls/ca.pem"}),
               DK_UNAVAILABLE, "certificate");
  const dk_client_options options = {
      .tls_ca = "tls/ca.pem", .tls_cert = "tls/client-job.pem", .tls_key = "tls/client-job.key"};
  dk_client *client = nullptr;
  EXPECT_OK(dk_client_connect(server.address, &options, &client, &dk_test_error));
  dk_test_create(client, "tree");

  dk_test_kill(&server);
  shell("rm -r tls && \"$DIMKEY\" certs tls --client job 2>log >&2");
  dk_test_serve(&server);
  EXPECT_TEXT(dk_test_call(dk_client_assign, client, "tree", "oak"), "1");
  dk_client_close(client);
}

static void a_token_comes_from_an_option_or_the_environment(void) {
  EXPECT(chdir(dk_test_folder()) == 0);
  shell("\"$DIMKEY\" init --data store 2>log >&2 &&"
        "\"$DIMKEY\" access token job --admin '*' --data store >token 2>log &&"
        "printf '\\357\\273\\277%s\\r\\n' \"$(cat token)\" >saved_on_windows");
  dk_test_served server = {.data = "store"};
  dk_test_serve(&server);
  EXPECT_ERROR(try_creating(&server, (dk_client_options){}), DK_UNAUTHENTICATED, "");
  EXPECT_OK(try_creating(&server, (dk_client_options){.token_file = "saved_on_windows"}));
  setenv("DIMKEY_TOKEN_FILE", "token", 1);
  EXPECT_OK(try_creating(&server, (dk_client_options){}));
  EXPECT_ERROR(try_creating(&server, (dk_client_options){.token = "wrong"}), DK_UNAUTHENTICATED,
               "");
  unsetenv("DIMKEY_TOKEN_FILE");
}

DK_TEST_MAIN(DK_TEST(only_a_trusted_server_is_used),
             DK_TEST(a_client_shows_its_certificate_and_rereads_it),
             DK_TEST(a_token_comes_from_an_option_or_the_environment))
