#include "service/watch/exposition.h"
#include "tests/support/unit.h"

static void a_node_name_stays_a_label_value(void) {
  Dimkey__V1__Node node = DIMKEY__V1__NODE__INIT;
  node.name = "a\"} 1\nb\\";
  node.offset = 40;
  node.lag = 2;
  Dimkey__V1__CountersReply reply = DIMKEY__V1__COUNTERS_REPLY__INIT;
  reply.n_nodes = 1;
  reply.nodes = (Dimkey__V1__Node *[]){&node};
  DK_AUTO_BUFFER text = {};
  dk_metric_put_counters(&text, &reply);
  EXPECT(strstr(dk_buffer_string(&text),
                "\ndimkey_node_lag{node=\"a\\\"} 1\\nb\\\\\",self=\"false\"} 2\n"));
  EXPECT(strstr(dk_buffer_string(&text), "self=\"false\"} 40\n"));
}

DK_TEST_MAIN(DK_TEST(a_node_name_stays_a_label_value))
