package io.dimkey.mapreduce.csv;

import io.dimkey.DimkeyClient;
import io.dimkey.DimkeyException;
import io.dimkey.Fields;
import io.dimkey.KeyPlan;
import io.dimkey.Keying;
import io.dimkey.mapreduce.DimkeyJobs;
import io.dimkey.mapreduce.KeyCounter;
import io.dimkey.v1.DimensionPreview;
import io.dimkey.v1.NearMatch;
import io.dimkey.v1.Type;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The main class of dimkey-mapreduce.jar: {@code dimkey assign} as a Hadoop job. */
@Command(
    name = "hadoop jar dimkey-mapreduce.jar [-D NAME=VALUE]...",
    sortOptions = false,
    abbreviateSynopsis = true,
    description = "Appends an id column for each --key to the rows of delimited files.")
public final class AssignTool extends Configured implements Tool {
  private static final int FAILURE = 1;
  private static final int WRONG_USAGE = 2;
  private static final int TRY_AGAIN = 75;

  @Parameters(index = "0", paramLabel = "IN", description = "A file, a folder or a glob.")
  private String input;

  @Parameters(index = "1", paramLabel = "OUT", description = "A folder that does not exist yet.")
  private String output;

  @Mixin private KeyFlags keyFlags;
  @Mixin private FileOptions fileOptions;
  @Mixin private ServerFlags serverFlags;

  @Option(
      names = "--reducers",
      paramLabel = "N",
      description = "With 0 the mappers create keys, and nothing is shuffled.")
  private Integer reducers;

  @Option(names = "--help", usageHelp = true, description = "Show this.")
  private boolean help;

  public static void main(String[] arguments) throws Exception {
    System.exit(ToolRunner.run(new AssignTool(), arguments));
  }

  @Override
  public int run(String[] arguments) throws InterruptedException, ClassNotFoundException {
    try {
      CommandLine commandLine =
          new CommandLine(this).setExpandAtFiles(false).setCaseInsensitiveEnumValuesAllowed(true);
      commandLine.parseArgs(arguments);
      if (help) {
        commandLine.usage(System.out);
        return 0;
      }
      return execute(keyFlags.toKeying());
    } catch (CommandLine.ParameterException | IllegalArgumentException e) {
      return fail(e.getMessage() + "; see --help", WRONG_USAGE);
    } catch (DimkeyException e) {
      return fail(e.getMessage(), e.isRetryable() ? TRY_AGAIN : FAILURE);
    } catch (IOException e) {
      return fail(e.getMessage(), FAILURE);
    }
  }

  private static int fail(String message, int status) {
    System.err.println("dimkey: " + message);
    return status;
  }

  private int execute(Keying keying)
      throws IOException, InterruptedException, ClassNotFoundException {
    Job job = newJob();
    CsvSettings settings = inspect(job, keying);
    try (DimkeyClient client = DimkeyClient.connect(serverFlags.toOptions())) {
      KeyPlan plan = client.plan(keying, column -> Type.TYPE_TEXT);
      plan.checkOutputs(settings.layout.names);
      settings.outputs = Fields.names(plan.answerFields());
      settings.store(job.getConfiguration());
      if (keyFlags.dryRun) {
        List<DimensionPreview> previews = DimkeyJobs.dryRun(job, client, plan, CsvFacts.class);
        previews.forEach(AssignTool::print);
        keying.checkMaxNew(previews);
        return 0;
      } else if (keyFlags.lookup) {
        DimkeyJobs.lookup(job, client, plan, CsvFacts.class);
      } else {
        DimkeyJobs.assign(job, client, plan, Text.class, CsvFacts.class);
      }
    }
    return complete(job);
  }

  private Job newJob() throws IOException {
    Job job = Job.getInstance(getConf(), "dimkey " + (keyFlags.lookup ? "lookup" : "assign"));
    job.setJarByClass(AssignTool.class);
    job.setInputFormatClass(CsvInputFormat.class);
    job.setOutputFormatClass(CsvOutputFormat.class);
    FileInputFormat.addInputPath(job, new Path(input));
    FileOutputFormat.setOutputPath(job, new Path(output));
    if (reducers != null) {
      job.setNumReduceTasks(reducers);
    }
    if (!keyFlags.dryRun) {
      new CsvOutputFormat().checkOutputSpecs(job);
    }
    return job;
  }

  private CsvSettings inspect(Job job, Keying keying) throws IOException {
    List<FileStatus> files = new CsvInputFormat().files(job);
    if (files.isEmpty()) {
      throw new IOException(input + " is empty: it has not even a header");
    }
    CsvSettings settings = new CsvSettings(fileOptions, keying.inputs(), keyFlags.rejects != null);
    settings.layout = settings.findLayout(files.get(0).getPath(), job.getConfiguration());
    return settings;
  }

  private int complete(Job job) throws IOException, InterruptedException, ClassNotFoundException {
    if (!job.waitForCompletion(true)) {
      return fail(
          "the job failed, for the cause that its tasks give above: "
              + job.getStatus().getFailureInfo(),
          FAILURE);
    }
    if (keyFlags.rejects != null) {
      CsvOutputFormat.gatherRejects(new Path(output), new Path(keyFlags.rejects), getConf());
    }
    Counters counters = job.getCounters();
    StringJoiner summary = new StringJoiner(", ");
    for (KeyCounter counter : KeyCounter.values()) {
      String name = counter.name().toLowerCase(Locale.ROOT).replace('_', ' ');
      summary.add(counters.findCounter(counter).getValue() + " " + name);
    }
    System.err.println(summary);
    return 0;
  }

  private static void print(DimensionPreview preview) {
    System.out.printf("%s: %d new keys%n", preview.getDimension(), preview.getNewKeys());
    preview.getSamplesList().forEach(sample -> System.out.println("  " + sample));
    if (preview.getNearMatchCount() > 0) {
      System.out.printf(
          "  %d differ from a known key only by case or leading zeros:%n",
          preview.getNearMatchCount());
    }
    for (NearMatch match : preview.getNearMatchesList()) {
      System.out.printf(
          "  %s is like %s, id %d%n", match.getNewKey(), match.getKnownKey(), match.getKnownId());
    }
  }
}
