package io.dimkey.tests.mapreduce;

import static io.dimkey.tests.Checks.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.dimkey.Dimension;
import io.dimkey.KeyPlan;
import io.dimkey.Keying;
import io.dimkey.examples.KeyVisits;
import io.dimkey.mapreduce.DimkeyJobs;
import io.dimkey.mapreduce.KeyCounter;
import io.dimkey.tests.Programs;
import io.dimkey.tests.Programs.Outcome;
import io.dimkey.tests.TestServer;
import io.dimkey.v1.Type;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.junit.jupiter.api.Test;

class JobTest extends WithHadoop {
  private static final String JARS = System.getenv("DIMKEY_JAVA_JARS");
  private static final String FLIGHTS = "origin,dest\nEWR,IAH\nIAH,\nLGA,EWR\nLGA,NA\n";
  private static final String KEYS = "--key airport=origin --key airport=dest --null NA";

  @Test
  void onlyMissesAreShuffledThroughHadoopJar() throws Exception {
    client.createDimension("airport").getOrCreate(List.of("EWR", "IAH"));
    Outcome outcome = hadoopJar("dimkey-mapreduce.jar", "", file(FLIGHTS) + " OUT " + KEYS);
    assertContains(
        "5 found, 1 created, 0 missing, 2 null keys, 0 rejected rows, 2 shuffled rows",
        outcome.err());
    assertEquals(
        List.of("origin,dest,origin_sk,dest_sk\nEWR,IAH,1,2\nIAH,,2,0\n"), parts("part-m"));
    assertEquals(
        List.of("LGA,EWR,3,1", "LGA,NA,3,0"),
        parts("part-r").get(0).lines().skip(1).sorted().toList());
  }

  @Test
  void theExampleRunsThroughHadoopJar() throws Exception {
    hadoopJar(
        "dimkey-examples.jar",
        KeyVisits.class.getName(),
        server.address() + " " + file("09:00 /b\n09:01 /a\n") + " OUT");
    assertEquals(List.of("1\t09:01 /a\n2\t09:00 /b\n"), parts("part-"));
  }

  private Outcome hadoopJar(String jar, String mainClass, String arguments) {
    output = folder.resolve("out");
    String line =
        "hadoop jar %s/%s %s -Dhadoop.tmp.dir=%s -Dmapreduce.client.completion.pollinterval=50 %s"
            .formatted(JARS, jar, mainClass, folder, arguments.replace(" OUT", " " + output));
    ProcessBuilder builder = new ProcessBuilder(line.split(" +"));
    builder.environment().put("DIMKEY_SERVER", server.address());
    if (!mainClass.isEmpty()) {
      builder.environment().put("HADOOP_CLASSPATH", JARS + "/dimkey-mapreduce.jar");
    }
    return succeeded(Programs.run(builder));
  }

  /** As when Hadoop runs a finished mapper again after reducers have created its misses. */
  @Test
  void aMapperDividesItsRowsTheSameWayWhateverWasCreatedSinceSubmission() throws Exception {
    client.createDimension("page").getOrCreate(List.of("/old"));
    Job job = Job.getInstance(configuration());
    output = folder.resolve("out");
    FileInputFormat.setInputPaths(job, file("1 /old\n2 /new\n").toString());
    FileOutputFormat.setOutputPath(job, new org.apache.hadoop.fs.Path(output.toString()));
    KeyPlan plan = client.plan(Keying.of("page=url"), column -> Type.TYPE_TEXT);
    DimkeyJobs.assign(job, client, plan, Text.class, KeyVisits.Visits.class);
    client.dimension("page").getOrCreate(List.of("/new"));
    assertTrue(job.waitForCompletion(false));
    assertEquals(List.of("1\t1 /old\n", "2\t2 /new\n"), parts("part-"));
    assertEquals(2, job.getCounters().findCounter(KeyCounter.FOUND).getValue());
  }

  @Test
  void lookupCreatesNothing() throws Exception {
    client.createDimension("airport").getOrCreate(List.of("EWR", "IAH"));
    assertContains("2 missing", succeeded(run(file(FLIGHTS), KEYS + " --lookup")).err());
    assertEquals(
        "EWR,IAH,1,2\nIAH,,2,0\nLGA,EWR,,1\nLGA,NA,,0\n", body("origin,dest,origin_sk,dest_sk"));
    assertContains("in.csv, line 4: ", run(file(FLIGHTS), KEYS + " --lookup --on-miss fail").err());
    assertEquals(2, client.counter("airport").getMembers());
  }

  @Test
  void maxNewAndDryRunCreateNothing() throws Exception {
    Path input = file(FLIGHTS);
    assertContains(
        "airport: 3 new keys", succeeded(run(input, KEYS + " --create --dry-run")).out());
    Outcome refusal = run(input, KEYS + " --create --max-new airport=2");
    assertEquals(1, refusal.status());
    assertContains("airport would get 3 new keys", refusal.err());
    assertEquals(List.of(), client.dimensions());
    assertFalse(Files.exists(output));
    assertContains("3 created", succeeded(run(input, KEYS + " --create --max-new 3")).err());
  }

  @Test
  void aBadRowIsNamedByLineBeforeAnyKeyIsCreatedOrIsSetAside() throws Exception {
    client.createDimension("size", "n:int32");
    Outcome failure = run(file("n,note\n1,\"a\nb\"\nx,c\n"), "--key size=n");
    assertEquals(1, failure.status());
    assertContains("in.csv, line 4: ", failure.err());
    assertEquals(0, client.counter("size").getMembers());

    Path rejects = folder.resolve("rejects.csv");
    Path input = file("n,note\nx,c\n2,\"open\n3,a,b\n4,\"a\"b\n5,fine\n");
    assertContains("4 rejected", succeeded(run(input, "--key size=n --rejects " + rejects)).err());
    assertEquals("5,fine,1\n", body("n,note,size_sk"));
    String text = Files.readString(rejects);
    assertContains("line 4\",\"the row has 3 fields, not 2\",\"3,a,b\"\n", text);
    assertContains(",\"2,\"\"open\"\n", text);
    assertEquals(5, text.lines().count());
    assertEquals(List.of(), parts("_rejects"));
  }

  @Test
  void theDecimalMarkIsPassedOn() throws Exception {
    Dimension sizes = client.createDimension("size", "n:int32");
    succeeded(run(file("n;m\n1,234;a\n"), "--key size=n --decimal-point"));
    succeeded(run(file("n;m\n2.345;a\n"), "--key size=n --decimal-comma"));
    assertEquals(List.of(1234L, 2345L), sizes.reverse(1, 2));
  }

  @Test
  void aRowThatOnlyTheReducerFindsBadIsSetAsideToo() throws Exception {
    client.createDimension("shop", List.of("code"), List.of("tills:int32"));
    Path rejects = folder.resolve("rejects.csv");
    String flags = "--key shop=code --new-attr shop.tills=n --rejects " + rejects;
    assertContains("1 rejected", succeeded(run(file("code,n\na,many\nb,2\n"), flags)).err());
    assertEquals("b,2,1\n", body("code,n,shop_sk"));
    assertContains(",\"a,many\"\n", Files.readString(rejects));
  }

  @Test
  void theTasksGetTheSubmittersCredentials() throws Exception {
    server.close();
    Path files = folder.resolve("secured");
    server = TestServer.secured(files);
    String tls = " --tls-ca @/ca.pem --tls-cert @/client-me.pem --tls-key @/client-me.key";
    String flags = (KEYS + " --create" + tls).replace("@", files.toString());
    assertContains("no token was sent", run(file(FLIGHTS), flags).err());
    succeeded(run(file(FLIGHTS), flags + " --token-file " + files.resolve("token")));
  }

  @Test
  void exitStatusesAreThoseOfTheCommand() throws Exception {
    Path input = file(FLIGHTS);
    assertEquals(2, run(input, "--create").status());
    assertEquals(2, run(input, KEYS + " --lookup --create").status());
    assertEquals(2, run(input, KEYS + " --max-new many").status());
    assertEquals(1, run(input, KEYS).status());
    assertContains("no column is named to", run(input, "--key a=to --create").err());
    assertContains("already a column named dest", run(input, "--key dest:a=origin --create").err());
    assertContains("--max-new", succeeded(run(input, "--help")).out());
    server.close();
    assertEquals(75, run(input, KEYS + " --timeout 0.2").status());
  }
}
