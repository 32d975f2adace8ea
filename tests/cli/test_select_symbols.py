from pathlib import Path


def test_a_fasta_record_is_segmented_by_its_bases(kcomplex):
    Path("gene.fa").write_text(">one\n" + "AATATTTATA\n" * 20 + "GGCGCCCGCG\n" * 10)
    assert "after letter 200" in kcomplex("select", "gene.fa", "--model", "segments").out


def test_a_column_of_labels_is_segmented(kcomplex):
    Path("sky.csv").write_text("sky\n" + "sun\ncloud\nsun\n" * 20 + "rain\nsnow\nrain\n" * 20)
    out = kcomplex("select", "sky.csv", "--model", "segments", "--plot", "sky.png").out
    assert "before row 62" in out
