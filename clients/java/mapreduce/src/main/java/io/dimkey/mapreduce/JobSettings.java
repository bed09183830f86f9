package io.dimkey.mapreduce;

import io.dimkey.ClientOptions;
import io.dimkey.KeyPlan;
import java.io.IOException;
import java.io.Serializable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * What the submitter tells the tasks. It travels with the job's credentials, because it holds the
 * token and the private key, and a job's configuration is shown on web pages and kept in logs.
 */
record JobSettings(ClientOptions options, KeyPlan plan, boolean create) implements Serializable {
  private static final String FACTS = "dimkey.facts.class";
  private static final Text SECRET = new Text("dimkey.job");

  void store(Job job, Class<? extends Facts<?, ?, ?>> facts) {
    job.getConfiguration().setClass(FACTS, facts, Facts.class);
    job.getCredentials().addSecretKey(SECRET, Serialized.write(this));
  }

  static JobSettings load(JobContext context) throws IOException {
    byte[] bytes = context.getCredentials().getSecretKey(SECRET);
    if (bytes == null) {
      throw new IOException("the job was not set up by DimkeyJobs");
    }
    return (JobSettings) Serialized.read(bytes);
  }

  @SuppressWarnings("unchecked")
  static <R extends Writable, K, V> Facts<R, K, V> newFacts(JobContext context) {
    Class<?> facts = context.getConfiguration().getClass(FACTS, null);
    return (Facts<R, K, V>) ReflectionUtils.newInstance(facts, context.getConfiguration());
  }
}
