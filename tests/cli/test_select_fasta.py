from pathlib import Path


def test_a_fasta_record_is_segmented_by_its_bases(kcomplex):
    Path("gene.fa").write_text(">one\n" + "AATATTTATA\n" * 20 + "GGCGCCCGCG\n" * 10)
    assert "after letter 200" in kcomplex("select", "gene.fa", "--model", "segments").out
