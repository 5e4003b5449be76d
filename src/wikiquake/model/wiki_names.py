"""Which wikis Wikimedia has, so that a wrong name is refused rather than waited on."""

from difflib import get_close_matches

from wikiquake.errors import InputError
from wikiquake.model.wikis import SPECIAL_HOSTS, database_name, name_parts

# The Wikipedias of Wikimedia's wikipedia.dblist in 2026, closed ones included.
_LANGUAGES = """
aa ab ace ady af ak als alt am ami an ang ann anp ar arc ary arz as ast atj av avk awa ay az azb ba ban bar bat_smg
bbc bcl bdr be be_x_old bew bg bh bi bjn blk bm bn bo bol bpy br bs btm bug bxr ca cbk_zam cdo ce ceb ch cho chr chy
ckb co cr crh cs csb cu cv cy da dag de dga din diq dsb dtp dty dv dz ee el eml en eo es et eu ext fa fat ff fi
fiu_vro fj fo fon fr frp frr fur fy ga gag gan gcr gd gl glk gn gom gor got gpe gu guc gur guw gv ha hak haw he hi
hif ho hr hsb ht hu hy hyw hz ia iba id ie ig igl ii ik ilo inh io is isv it iu ja jam jbo jv ka kaa kab kai kaj kbd
kbp kcg kg kge ki kj kk kl km kn knc ko koi kr krc ks ksh ku kus kv kw ky la lad lb lbe lez lfn lg li lij lld lmo ln
lo lrc lt ltg lv mad mag mai map_bms mdf mg mh mhr mi min mk ml mn mni mnw mos mr mrj ms mt mus mwl my myv mzn na
nah nap nds nds_nl ne new ng nia nl nn no nov nqo nr nrm nso nup nv ny oc olo om or os pa pag pam pap pcd pcm pdc
pfl pi pih pl pms pnb pnt ppl ps pt pwn qu rki rm rmy rn ro roa_rup roa_tara rsk ru rue rw sa sah sat sc scn sco sd
se sg sh shi shn si simple sk skr sl sm smn sn so sq sr srn ss st stq su sv sw syl szl szy ta tay tcy tdd te tet tg
th ti tig tk tl tly tn to tok tpi tr trv ts tt tum tw ty tyv udm ug uk ur uz ve vec vep vi vls vo wa war wo wuu xal
xh xmf yi yo za zea zgh zh zh_classical zh_min_nan zh_yue zu
"""
_CODES = frozenset(_LANGUAGES.split())
# Countries' codes, and languages' standard codes that Wikimedia does not use, each with the code that was meant.
_MISTAKES = """
at:de be_tarask:be_x_old cmn:zh cn:zh cz:cs dk:da fil:tl gb:en ge:ka gr:el gsw:als il:he in:hi ir:fa iw:he jp:ja kz:kk
lzh:zh_classical mx:es nan:zh_min_nan nb:no rs:sr rup:roa_rup sgs:bat_smg ua:uk us:en vn:vi vro:fiu_vro yue:zh_yue
"""
_MEANT = dict(pair.split(":") for pair in _MISTAKES.split())
_UNLIKE_THEIR_WIKIPEDIAS = ("yuewiktionary", "betawikiversity")


def check_wikimedia_has(name: str, option: str = "--wiki") -> None:
    """A wiki that is newer than the table is taken on trust, if it is given by its address."""
    wiki = database_name(name)
    code, project = name_parts(wiki) or ("", "")
    if code in _CODES or wiki in (*SPECIAL_HOSTS, *_UNLIKE_THEIR_WIKIPEDIAS) or wiki.endswith("wikimedia"):
        return
    near = _in_another_code(code, project) if code else _misspelt(wiki.lower())
    if near:
        raise InputError(f"{option} {name}: Wikimedia has no such wiki; did you mean {near}?")
    if not (code and "." in name):
        raise InputError(
            f"{option} {name}: no such wiki of Wikimedia's is known. Give a name such as enwiki or de, "
            f"or for a newly opened wiki its address, such as {code.replace('_', '-') or 'xyz'}.wikipedia.org."
        )


def _in_another_code(code: str, project: str) -> str | None:
    meant = _MEANT.get(code, code.partition("_")[0])
    return meant + project if meant in _CODES else None


def _misspelt(wiki: str) -> str | None:
    known = [*SPECIAL_HOSTS, *(f"{code}wiki" for code in _CODES)]
    return f"{wiki}wiki" if f"{wiki}wiki" in known else next(iter(get_close_matches(wiki, known, 1, 0.7)), None)
